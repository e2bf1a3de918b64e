// The table of all variants, a page at a time. A column is an axis or a metric.

const PAGE_ROWS = 20;
const USUAL_COLUMNS = [data.metrics[0].name, "deadline_met", "finish_time", "cost"];

/** The axes, the usual figures, and any other that is plotted, sorted by or filtered by. */
function columnsOf(view) {
  const wanted = [...USUAL_COLUMNS, view.metric.name, view.sort, ...view.filters.keys()];
  const figures = data.metrics.filter((each) => each !== bestPolicy && wanted.includes(each.name));
  return [...data.axes, ...figures];
}

/** Whether a row passes a column's filter. One that is not understood lets all pass. */
function filterOf(column, text) {
  if (column.steps) {
    const step = column.labels.indexOf(text);
    return (row) => step < 0 || column.steps[row] === step;
  }
  const limit = parseLimit(text, column);
  return (row) => !limit || meets(column.values[row], limit);
}

function listedRows(view, columns) {
  const filters = columns.map((column) => filterOf(column, view.filters.get(column.name) ?? ""));
  const rows = range(data.variants.length).filter((row) => filters.every((passes) => passes(row)));
  const column = named(columns, view.sort), keys = column?.steps ?? column?.values;
  if (!keys) return rows;
  const unknownLast = (one, other) => (keys[one] === null) - (keys[other] === null);
  const sign = view.falling ? -1 : 1;
  return rows.sort((one, other) => unknownLast(one, other) || sign * (keys[one] - keys[other]));
}

function filterControl(column) {
  const ariaLabel = `Filter by ${column.title}`, name = column.name;
  if (column.steps) {
    const control = element("select", { ariaLabel, name }, option("", "all"));
    column.labels.forEach((label) => control.append(option(label, shortened(label))));
    return control;
  }
  const placeholder = `${column.higherIsBetter ? "≥" : "≤"} …${column.suffix}`;
  return element("input", { ariaLabel, name, placeholder, size: 6, autocomplete: "off" });
}

/** The header is made again only if the columns change, so that a control in it keeps the focus. */
function showHeader(view, columns) {
  const head = part("head"), names = columns.map((column) => column.name).join("\n");
  const cell = (tag, column, child) => element(tag, { className: column.steps ? "" : "figure" }, child);
  if (head.dataset.columns !== names) {
    head.dataset.columns = names;
    const titles = columns.map((column) => cell("th", column, element(
      "button", { name: column.name, title: `Sort by ${column.title}` }, column.short ?? column.title,
    )));
    const controls = columns.map((column) => cell("td", column, filterControl(column)));
    head.replaceChildren(
      element("tr", {}, element("th", {}, "variant"), ...titles, element("td", {})),
      element("tr", {}, element("td", {}), ...controls, element("td", {})),
    );
  }
  columns.forEach((column, index) => {
    const [title, filter] = [...head.rows].map((line) => line.cells[index + 1]);
    const text = view.filters.get(column.name) ?? "", control = filter.firstChild;
    title.ariaSort = column.name !== view.sort ? null : view.falling ? "descending" : "ascending";
    if (control.value !== text) control.value = text;
    control.ariaInvalid = Boolean(text && !column.steps && !parseLimit(text, column));
  });
}

function tableLine(row, columns, picked) {
  const cells = columns.map((column) =>
    column.steps
      ? element("td", {}, shortened(column.labels[column.steps[row]], 48))
      : figureCell(column.texts[row]),
  );
  const mark = data.marks[row];
  const line = element(
    "tr", { ariaCurrent: row === picked },
    element("td", {}, element("button", { title: "Show this variant" }, String(data.variants[row]))),
    ...cells,
    element("td", { className: mark === "best" ? "good" : "" }, mark),
  );
  line.dataset.row = row;
  return line;
}

/** Returns the page that it shows, which is the last if the view asks for a later one. */
function showTable(view) {
  const columns = columnsOf(view), rows = listedRows(view, columns);
  const last = Math.max(Math.ceil(rows.length / PAGE_ROWS) - 1, 0), page = Math.min(view.page, last);
  const first = page * PAGE_ROWS, shown = rows.slice(first, first + PAGE_ROWS);
  showHeader(view, columns);
  part("rows").replaceChildren(...shown.map((row) => tableLine(row, columns, rowAt(view.steps))));
  const passing = rows.length < data.variants.length ? ` that pass, out of ${count(data.variants.length)}` : "";
  part("count").textContent = rows.length
    ? `${count(first + 1)} to ${count(first + shown.length)} of ${count(rows.length)}${passing}`
    : "No row passes the filters.";
  part("previous").ariaDisabled = page === 0;
  part("next").ariaDisabled = page === last;
  return page;
}
