import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { address, type Report } from "../api";
import { filterArguments, filterKeys } from "../filter";
import { sentenceOf } from "../format";
import { type Answer, useAnswer, useRecording } from "../hooks";
import { Failure, Notes, Sentence } from "../parts/messages";
import { Focus } from "../parts/picker";
import { callersLink, fileAndLine } from "../parts/stack";
import { adjust, useRoute } from "../route";
import { highlight } from "./highlight";
import { type Line, Listing, type ListingProps } from "./listing";
import "./source.css";

interface SourceLine extends Line {
  text: string | null;
}

interface Instruction extends Line {
  address: string;
  instruction: string;
}

function costliest<T extends Line>(lines: T[]): T | undefined {
  const isCostlier = (line: T, best: T): boolean =>
    (line.total_s - best.total_s || (line.wait_s ?? 0) - (best.wait_s ?? 0)) > 0;
  return lines.reduce<T | undefined>(
    (best, line) => (!best || isCostlier(line, best) ? line : best),
    undefined,
  );
}

function Half<T extends Line>(
  props: { answer: Answer<Report<T>> } & Omit<ListingProps<T>, "lines">,
): JSX.Element {
  const { data, error } = props.answer;
  return (
    <section class="stacked listing" aria-label={props.title}>
      {data && data.rows.length > 0 && <Notes notes={data.notes} />}
      {data && data.rows.length > 0 && <Listing {...props} lines={data.rows} />}
      {(error ?? data?.rows.length === 0) && (
        <div class="empty" role="status">
          <h2>No {props.title.toLowerCase()}</h2>
          <p>
            <Sentence text={sentenceOf(error ?? data?.notes.join(" ") ?? "")} />
          </p>
        </div>
      )}
    </section>
  );
}

function renderLine({ line, text }: SourceLine): JSX.Element {
  return (
    <>
      <span class="number">{line}</span>
      <code>
        {line === null ? <span class="comment">code without a line</span> : highlight(text ?? "")}
      </code>
    </>
  );
}

function renderInstruction(instruction: Instruction): JSX.Element {
  const [, mnemonic, operands] =
    /^((?:lock |rep\w* )?\S+)\s*(.*)$/s.exec(instruction.instruction) ?? [];
  return (
    <>
      <span class="number" title={fileAndLine(instruction)}>
        {instruction.line}
      </span>
      <span class="address">{instruction.address.slice(2)}</span>
      <code>
        <span class="keyword">{mnemonic?.padEnd(7)}</span> {operands}
      </code>
    </>
  );
}

export function SourcePage(): JSX.Element {
  const route = useRoute();
  const { params } = route;
  const module = params.get("module");
  const filter = { ...filterArguments(route, filterKeys(useRecording(), "source")), module };
  const source = useAnswer<Report<SourceLine>>(
    address("report", { ...filter, view: "source", focus: params.get("focus") }),
  );
  // Left to choose, the two views might take different functions.
  const focus = params.get("focus") ?? source.data?.function;
  const isFocusKnown = params.has("focus") || !source.isStale;
  const asm = useAnswer<Report<Instruction>>(
    isFocusKnown ? address("report", { ...filter, view: "asm", focus }) : null,
  );
  const failure = source.error && asm.error;
  const name = source.data?.function ?? asm.data?.function;
  const [lines, instructions] = [source.data?.rows ?? [], asm.data?.rows ?? []];

  const place = params.has("line")
    ? { file: params.get("file"), line: Number(params.get("line")) }
    : costliest(lines);
  const isLinked = (line: Line): boolean =>
    line.line !== null && line.line === place?.line && line.file === place.file;
  const [clicked, setClicked] = useState<Line | null>(null);
  const wasClicked = [...lines, ...instructions].some((line) => line === clicked);
  const currentOf = <T extends Line>(all: T[]): T | undefined =>
    all.find((line) => line === clicked) ??
    costliest(all.filter(isLinked)) ??
    (wasClicked ? undefined : costliest(all));
  const onChoose = (line: Line): void => {
    setClicked(line);
    adjust({ focus: name, file: line.file, line: line.line ?? 0 });
  };
  return (
    <>
      <div class="toolbar">
        <Focus name={name} shortcut="/" />
        {name && (
          <a class="button" href={callersLink({ function: name, module })}>
            Callers and callees
          </a>
        )}
      </div>
      {failure && (
        <div class="split">
          <Failure message={failure} />
        </div>
      )}
      {!failure && (
        <div class="split">
          <Half
            title="Source"
            answer={source}
            sectionOf={(line) =>
              `${line.file ?? ""}${line.function === lines[0]?.function ? "" : `, ${line.function}`}`
            }
            render={renderLine}
            current={currentOf(lines)}
            takesKeys
            {...{ isLinked, onChoose }}
          />
          <Half
            title="Assembly"
            answer={asm}
            sectionOf={(line) => line.function}
            render={renderInstruction}
            current={currentOf(instructions)}
            takesKeys={lines.length === 0}
            {...{ isLinked, onChoose }}
          />
        </div>
      )}
    </>
  );
}
