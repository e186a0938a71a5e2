// Colours lines of source, IR and machine code. Each pattern's groups are named after their classes.

/** The rest of a longer line stays plain. */
const LONGEST_COLOURED = 4000;

const SOURCE_KEYWORDS =
  "alias|break|buffer|case|const|continue|continuing|default|do|else|enable|fn|for|if|in|inout|layout|let|loop|out|" +
  "override|precise|readonly|return|shared|struct|switch|uniform|var|void|while|writeonly";
const NUMBER = String.raw`(?<![\w.%])-?(?:0x[\da-fA-F]+|\d+\.?\d*(?:e[+-]?\d+)?)\w*`;

const SYNTAX = {
  text:
    String.raw`(?<comment>//.*|/\*.*?(?:\*/|$))|(?<literal>${NUMBER})` +
    String.raw`|(?<keyword>\b(?:${SOURCE_KEYWORDS})\b|^\s*#\s*\w+|@\w+)`,
  disassembly: String.raw`(?<comment>".*")|(?<keyword>\bOp[A-Z]\w*)|(?<literal>${NUMBER})`,
  ir:
    String.raw`(?<comment>".*")|(?<ref>[%^@]\w+)` +
    String.raw`|(?<keyword>^\s*(?:block|if|end|break|loop|continue|region|workgroup|subgroup)\b)` +
    String.raw`|(?<literal>${NUMBER}|\b(?:true|false)\b)|(?<quiet>\b(?:contract|reassociate|approximate|no_\w+)\b)`,
  code: String.raw`(?<comment>;.*)|(?<ref>\.L\w+)|(?<keyword>^\s+\w+|(?<=:: )\w+)|(?<literal>(?<![\[:])${NUMBER})`,
};
for (const [language, pattern] of Object.entries(SYNTAX)) SYNTAX[language] = new RegExp(pattern, "g");

/** `link` makes the element for each name that can be followed. */
function coloured(line, language, link = (name) => name) {
  const parts = [];
  let done = 0;
  for (const match of line.slice(0, language === "ir" ? undefined : LONGEST_COLOURED).matchAll(SYNTAX[language])) {
    const kind = Object.keys(match.groups).find((name) => match.groups[name] !== undefined);
    const part = kind === "ref" ? link(match[0]) : span(kind === "quiet" ? "comment" : kind, match[0]);
    parts.push(line.slice(done, match.index), part);
    done = match.index + match[0].length;
  }
  return [...parts, line.slice(done)];
}

/** The values, blocks and regions that a line of IR names, in order. */
const namesIn = (line) => line.replace(/".*"/, "").match(/[%^@]\w+/g) ?? [];
