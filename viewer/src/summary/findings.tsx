import type { JSX } from "preact";
import { counted } from "../format";
import { Swatch } from "../parts/controls";
import { Sentence } from "../parts/messages";
import { fileAndLine, sourceLink } from "../parts/stack";
import { link } from "../route";
import { nameOfCause, STALL_VIEWS } from "./charts";
import type { Evidence, Finding, Summary } from "./report";

function EvidenceLine({ evidence }: { evidence: Evidence }): JSX.Element {
  return (
    <>
      <dt>{evidence.role}</dt>
      <dd>
        {evidence.function !== null && (
          <a class="clip" href={sourceLink(evidence)} title={evidence.function}>
            <span class="clip mono">{evidence.function}</span>
            <span>{fileAndLine(evidence)}</span>
          </a>
        )}
        <span class="muted">{evidence.remark}</span>
      </dd>
    </>
  );
}

function FindingCard({ finding, rank }: { finding: Finding; rank: number }): JSX.Element {
  const memoryView = STALL_VIEWS[finding.kind];
  return (
    <article class="card finding">
      <h3>
        <Swatch sort="cause" name={finding.kind} />
        Finding {rank}: {nameOfCause(finding.kind)}
      </h3>
      <h2>
        <Sentence text={finding.title} />
      </h2>
      {finding.gain && <p class="gain">{finding.gain}</p>}
      <dl class="facts">
        {finding.evidence.map((evidence) => (
          <EvidenceLine evidence={evidence} />
        ))}
      </dl>
      <p>
        <Sentence text={finding.advice} />
      </p>
      {finding.is_upper_bound && (
        <p class="muted">
          These figures are upper bounds: an access takes some time even from the cache.
        </p>
      )}
      <div class="buttons">
        {memoryView && (
          <a
            class="button"
            href={link("memory", { view: memoryView, search: finding.object?.split("[")[0] })}
          >
            Memory
          </a>
        )}
        {finding.function !== null && (
          <a class="button" href={sourceLink(finding)}>
            Source
          </a>
        )}
        {finding.object !== null && !memoryView && (
          <a
            class="button"
            href={link("grid", { view: "waits", search: finding.object.split("[]")[0] })}
          >
            Waits
          </a>
        )}
        {finding.kind !== "deadlock" && (
          <a class="button" href={link("flame", { weight: "lost", cause: finding.kind })}>
            Lost time
          </a>
        )}
        <a class="button" href={link("timeline")}>
          Timeline
        </a>
      </div>
    </article>
  );
}

function NoFinding({ summary: { workers, cpus } }: { summary: Summary }): JSX.Element {
  return (
    <article class="card finding">
      <h2>No cause takes a tenth of the core time.</h2>
      {workers !== null && cpus !== null && workers < cpus && (
        <p>
          The program works on {counted(workers, "thread")} at most, so it uses {workers} of the{" "}
          {cpus} CPUs.
        </p>
      )}
      <p class="muted">What is left to win is in the hottest code.</p>
    </article>
  );
}

export function Findings({ summary }: { summary: Summary }): JSX.Element | null {
  if (!summary.findings) return null;
  if (summary.findings.length === 0) return <NoFinding summary={summary} />;
  return (
    <>
      {summary.findings.map((finding, index) => (
        <FindingCard finding={finding} rank={index + 1} />
      ))}
    </>
  );
}
