// Enough colour to read C, C++ and Rust by. It sees one line at a time.
import type { ComponentChildren } from "preact";

const KEYWORDS =
  "auto|bool|break|case|catch|char|class|const|constexpr|continue|default|delete|do|double|else|enum|" +
  "float|fn|for|goto|if|impl|inline|int|let|long|loop|match|mut|new|pub|return|sizeof|static|struct|" +
  "switch|template|throw|try|typename|unsafe|unsigned|void|volatile|while";
const TOKENS = new RegExp(
  String.raw`(\/\/.*|\/\*.*?(?:\*\/|$)|^\s*\*(?: .*|\/|$))|("(?:\\.|[^"\\])*"|\b\d[\w.]*)|\b(${KEYWORDS})\b`,
);
/** A split gives the text between tokens, and then each group of the next. */
const CLASSES = ["", "comment", "literal", "keyword"];
/** No one reads more of a generated line. */
const LENGTH_LIMIT = 1000;

export function highlight(text: string): ComponentChildren {
  const pieces = text.slice(0, LENGTH_LIMIT).split(TOKENS);
  return pieces.map((piece, index) =>
    piece && index % CLASSES.length ? (
      <span class={CLASSES[index % CLASSES.length]}>{piece}</span>
    ) : (
      piece
    ),
  );
}
