// Finds text as the panes show it, remarks and all.

/** Where `text` is in a row, as `[start, end]`. */
function matchIn(pane, row, text) {
  const start = pane.shownText(row).toLowerCase().indexOf(text);
  return start < 0 ? null : [start, start + text.length];
}

/**
 * Selects the next row with the text, from `skip` rows past the cursor of the first pane. The other panes are searched
 * if that has none. Returns the pane.
 */
function findText(panes, text, skip, direction) {
  for (const pane of panes) {
    const { cursor, lines } = pane;
    for (let distance = skip; distance < lines.length + skip; distance++) {
      const row = (cursor + direction * distance + 2 * lines.length) % lines.length;
      const match = matchIn(pane, row, text);
      if (!match) continue;
      pane.pick(row);
      pane.showMatch(match);
      return pane;
    }
    skip = 0;
  }
  return null;
}
