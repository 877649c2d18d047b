// What the engine has to say, and what a page says when it has nothing to show.
import type { ComponentChildren, JSX } from "preact";
import { address } from "../api";
import { filterArguments } from "../filter";
import { sentenceOf } from "../format";
import { useAnswer } from "../hooks";
import { link, linkHere, useRoute } from "../route";
import "./parts.css";

/** The engine marks names with backticks. */
export function Sentence({ text }: { text: string }): JSX.Element {
  return <>{text.split("`").map((part, index) => (index % 2 ? <code>{part}</code> : part))}</>;
}

export function Notes({ notes }: { notes: string[] }): JSX.Element | null {
  if (notes.length === 0) return null;
  return (
    <ul class="notes" role="status">
      {notes.map((note) => (
        <li>
          <Sentence text={note} />
        </li>
      ))}
    </ul>
  );
}

/** For a page that is not a view, and so gets no notes with its answer. */
export function FilterNotes({ keys }: { keys: string[] }): JSX.Element {
  const { data, error } = useAnswer<string[]>(address("notes", filterArguments(useRoute(), keys)));
  return <Notes notes={error ? [sentenceOf(error)] : (data ?? [])} />;
}

function ClearFilter(): JSX.Element | null {
  const { params } = useRoute();
  if (!params.has("filter") && !params.has("time")) return null;
  return (
    <a class="button" href={linkHere({ filter: null, time: null, window: null })}>
      Clear the filter
    </a>
  );
}

export function Empty({
  title,
  children,
}: {
  title: string;
  children?: ComponentChildren;
}): JSX.Element {
  return (
    <div class="empty" role="status">
      <h2>{title}</h2>
      {children && <p>{children}</p>}
      <ClearFilter />
    </div>
  );
}

export function Failure({ message }: { message: string }): JSX.Element {
  const { page, params } = useRoute();
  return (
    <div class="empty failure" role="alert">
      <h2>This cannot be shown</h2>
      <p>
        <Sentence text={sentenceOf(message)} />
      </p>
      <div class="buttons">
        <ClearFilter />
        <a class="button" href={link(page, { view: params.get("view") })}>
          Reset this page
        </a>
      </div>
    </div>
  );
}
