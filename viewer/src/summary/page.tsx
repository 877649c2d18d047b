import type { JSX } from "preact";
import { address, type Report } from "../api";
import { filterArguments, filterKeys } from "../filter";
import {
  counted,
  formatCount,
  formatRatio,
  formatSeconds,
  formatShare,
  NOT_MEASURED,
} from "../format";
import { useAnswer, useRecording } from "../hooks";
import { Failure, Notes } from "../parts/messages";
import { useRoute } from "../route";
import { Concurrency, CoreTime } from "./charts";
import { Findings } from "./findings";
import type { BusyLevel, Summary } from "./report";
import { Hotspots, Waits } from "./tables";
import "./summary.css";

/** Fewer cut stacks than this change no conclusion. */
const NOTABLE_INCOMPLETE_SHARE = 0.005;

function notesOf(summary: Summary): string[] {
  const {
    exit_status,
    signal,
    incomplete_stack_share: share,
    incomplete_stack_cause: cause,
  } = summary;
  const notes = [...summary.notes];
  if (exit_status) notes.push(`The program ended with status ${exit_status}.`);
  if (signal) notes.push(`Signal ${signal} ended the run.`);
  if (share !== null && share > NOTABLE_INCOMPLETE_SHARE)
    notes.push(
      `${formatShare(share)} of the stacks are incomplete, mostly for this cause: ${cause}.`,
    );
  return notes;
}

function Verdict({ summary }: { summary: Summary }): JSX.Element {
  const { effective_cpus: useful, cpus, wait_count: waits } = summary;
  const facts = {
    Elapsed: formatSeconds(summary.elapsed_s),
    ...(summary.paused_s > 0 && { Paused: formatSeconds(summary.paused_s) }),
    Threads: formatCount(summary.threads),
    ...(summary.processes > 1 && { Processes: formatCount(summary.processes) }),
    "On a CPU": formatSeconds(summary.cpu_s),
    Ready: formatSeconds(summary.ready_s),
    Waiting: formatSeconds(summary.wait_s),
    Waits: waits === null ? NOT_MEASURED : formatCount(waits),
  };
  return (
    <section class="card verdict">
      <div>
        <h1>
          <bdi>{summary.program ?? "The program"}</bdi>
          {useful !== null &&
            cpus !== null &&
            ` keeps ${formatRatio(useful)} of ${counted(cpus, "CPU")} at useful work`}
        </h1>
        <p class="clip mono muted" title={summary.command ?? ""}>
          {summary.command}
        </p>
      </div>
      <dl class="figures">
        {Object.entries(facts).map(([name, value]) => (
          <div>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
      {summary.core_time && <CoreTime causes={summary.core_time} />}
    </section>
  );
}

export function SummaryPage(): JSX.Element | null {
  const route = useRoute();
  const keys = filterKeys(useRecording(), "summary");
  const { data: summary, error } = useAnswer<Summary>(
    address("report", filterArguments(route, keys)),
  );
  const levels = useAnswer<Report<BusyLevel>>(
    address("report", { view: "concurrency", ...filterArguments(route, []) }),
  ).data?.rows;
  if (error) return <Failure message={error} />;
  if (!summary) return null;
  return (
    <>
      <Notes notes={notesOf(summary)} />
      <div class="summary">
        <div class="cards">
          <Verdict summary={summary} />
          <div class="column">
            <Findings summary={summary} />
            <Hotspots rows={summary.hotspots} />
          </div>
          <div class="column">
            {levels && levels.length > 0 && <Concurrency levels={levels} />}
            <Waits summary={summary} />
          </div>
        </div>
      </div>
    </>
  );
}
