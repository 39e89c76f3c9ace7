// The script of the HTML report. Markup comes escaped from page-data.ts; all else is set as text.
/** @import { PageCell, PageData, PageRow } from './page-data.js' */

const ROW_PAGE_SIZE = 200;
const GROUP_PAGE_SIZE = 50;
const KEY_OFFSETS = {
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
  PageUp: [-10, 0],
  PageDown: [10, 0],
};

/** @type {(selector: string, within?: ParentNode) => any} */
const findElement = (selector, within = document) => within.querySelector(selector);
/** @type {(n: number) => string} */
const formatNumber = (n) => n.toLocaleString('en-US');
/** @type {(tag: string, properties?: object, ...children: (Node | string)[]) => any} */
const createElement = (tag, properties, ...children) => {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
};

/** @type {PageData} */
const { appearances, bodies, grids, findingGroups } = JSON.parse(findElement('#data').textContent);
/** @type {HTMLFormElement} */
const form = findElement('#filters');
/** @type {HTMLDialogElement} */
const dialog = findElement('dialog');

/** Fills a list a page at a time. @type {<T>(section: Element, list: Element, items: T[], total: number, pageSize: number, renderItem: (item: T) => Node) => void} */
const renderPaginatedList = (section, list, items, total, pageSize, renderItem) => {
  const more = findElement('.more', section);
  more.onclick = () => {
    const from = list.children.length;
    list.append(...items.slice(from, from + pageSize).map(renderItem));
    const remainingCount = items.length - list.children.length;
    // The keyboard goes on from the first new item, also when the button is gone.
    if (from > 0) findElement('button, summary', list.children[from])?.focus();
    more.hidden = remainingCount === 0;
    more.textContent = `Show ${formatNumber(Math.min(remainingCount, pageSize))} more of ${formatNumber(remainingCount)}`;
  };
  list.replaceChildren();
  more.onclick();
  findElement('.count', section).textContent =
    items.length === total ? formatNumber(total) : `${formatNumber(items.length)} of ${formatNumber(total)}`;
};

/** @type {(tag: string, cell: PageCell) => HTMLElement} */
const createBadge = (tag, [appearance]) => {
  const { text, status, fails, muted } = appearances[appearance];
  return createElement(tag, { className: `badge ${muted ? 'unchecked' : status}${fails ? ' fails' : ''}` }, text);
};

/** @type {(row: PageRow, column: string, cell: PageCell) => void} */
const openCell = ([label, details], column, cell) => {
  const { fails, remarks } = appearances[cell[0]];
  findElement('#cell-title').textContent = `${label} · ${column}`;
  findElement('#cell-details').textContent = details;
  const statusText = [fails ? 'fails the command' : '', remarks].filter(Boolean).join(' · ');
  findElement('#cell-status').replaceChildren(createBadge('span', cell), ` ${statusText}`);
  findElement('#cell-body').innerHTML = bodies[cell[1]];
  dialog.showModal();
};

/** Lets a path wrap after each slash. @type {(path: string) => (Node | string)[]} */
const insertBreakPoints = (path) => path.split(/(?<=\/)/).flatMap((part) => [part, createElement('wbr')]);

/** @type {(row: PageRow, columns: readonly string[]) => Node} */
const renderRow = (row, columns) => {
  const [label, details, cells] = row;
  const cellElements = cells.map((cell, column) => {
    if (!cell) return createElement('td', { className: 'aside' }, '–');
    const onclick = () => openCell(row, columns[column], cell);
    return createElement(
      'td',
      {},
      Object.assign(createBadge('button', cell), { type: 'button', tabIndex: -1, onclick }),
    );
  });
  return createElement(
    'tr',
    {},
    createElement('th', { scope: 'row', title: details }, ...insertBreakPoints(label)),
    ...cellElements,
  );
};

/** @type {(group: PageData['findingGroups'][number]) => Node} */
const renderGroup = ({ summary, body, footer }) =>
  createElement(
    'details',
    {},
    createElement('summary', { innerHTML: summary }),
    createElement('div', { innerHTML: bodies[body] + footer }),
  );

/** The search text of each body, computed at the first search. @type {string[] | undefined} */
let bodySearchTexts;
/** @type {Record<string, string>} */
const ENTITIES = { '&lt;': '<', '&gt;': '>', '&quot;': '"', '&amp;': '&' };
/** @type {(body: string) => string} */
const extractSearchText = (body) =>
  body
    .replace(/<thead>.*?<\/thead>|<button.*?<\/button>|<[^>]*>|&\w+;/gs, (found) => ENTITIES[found] ?? ' ')
    .toLowerCase();

function renderResults() {
  const filters = new FormData(form);
  const words = String(filters.get('q')).toLowerCase().split(/\s+/).filter(Boolean);
  const [statuses, column, failing] = [filters.getAll('status'), filters.get('column'), filters.has('failing')];
  const isAppearanceSelected = appearances.map(
    ({ label, fails }) => (statuses.length === 0 || statuses.includes(label)) && (fails || !failing),
  );
  const appearanceSearchTexts = appearances.map(({ text, remarks }) => `${text} ${remarks}`.toLowerCase());
  if (words.length > 0) bodySearchTexts ??= bodies.map(extractSearchText);
  const matchingGroupIndexes = new Set();

  for (const [index, section] of document.querySelectorAll('.grid').entries()) {
    const { columns, rows } = grids[index];
    const matching = rows.filter(([label, details, cells]) => {
      const rowText = words.length > 0 ? `${label} ${details}`.toLowerCase() : '';
      const rest = words.filter((word) => !rowText.includes(word));
      const hits = cells.filter(
        (cell, columnIndex) =>
          cell &&
          isAppearanceSelected[cell[0]] &&
          (!column || columns[columnIndex] === column) &&
          rest.every(
            (word) => appearanceSearchTexts[cell[0]].includes(word) || bodySearchTexts?.[cell[1]].includes(word),
          ),
      );
      for (const groupIndex of hits.flatMap((cell) => cell?.slice(2) ?? [])) matchingGroupIndexes.add(groupIndex);
      return hits.length > 0;
    });
    renderPaginatedList(section, findElement('tbody', section), matching, rows.length, ROW_PAGE_SIZE, (row) =>
      renderRow(row, columns),
    );
    findElement('tbody button', section)?.setAttribute('tabindex', '0');
    findElement('.scroll', section).scrollTop = 0;
  }

  const section = findElement('#findings');
  if (!section) return;
  const matching = findingGroups.filter((_, index) => matchingGroupIndexes.has(index));
  renderPaginatedList(
    section,
    findElement('.list', section),
    matching,
    findingGroups.length,
    GROUP_PAGE_SIZE,
    renderGroup,
  );
  findElement('details', section)?.setAttribute('open', '');
  findElement('#expand').textContent = 'Expand all';
}

/** The filters are kept in the URL fragment, so that a view can be shared. */
function writeFiltersToUrl() {
  const entries = [...new FormData(form)].flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  history.replaceState(null, '', `#${new URLSearchParams(entries)}`);
}

function readFiltersFromUrl() {
  const parameters = new URLSearchParams(location.hash.slice(1));
  for (const field of /** @type {NodeListOf<HTMLInputElement>} */ (form.querySelectorAll('[name]'))) {
    if (field.type === 'checkbox') field.checked = parameters.getAll(field.name).includes(field.value);
    else field.value = parameters.get(field.name) ?? '';
  }
  renderResults();
}

/** A table is one stop for Tab, and the arrow keys move inside it. @param {HTMLTableSectionElement} body */
function enableKeyboardNavigation(body) {
  body.addEventListener('focusin', ({ target }) => {
    findElement('[tabindex="0"]', body)?.setAttribute('tabindex', '-1');
    /** @type {Element} */ (target).setAttribute('tabindex', '0');
  });
  body.addEventListener('keydown', (event) => {
    const move = KEY_OFFSETS[/** @type {keyof typeof KEY_OFFSETS} */ (event.key)];
    const cell = /** @type {Element} */ (event.target).closest('td');
    if (!move || !cell || event.altKey || event.metaKey) return;
    event.preventDefault();
    const [down, right] = move;
    const from = /** @type {HTMLTableRowElement} */ (cell.parentElement).sectionRowIndex;
    let [row, column] = [Math.max(Math.min(from + down, body.rows.length - 1), 0), cell.cellIndex + right];
    // Steps over the cells that hold no result.
    for (let next = body.rows[row]?.cells[column]; next; next = body.rows[row]?.cells[column]) {
      if (findElement('button', next)) return findElement('button', next).focus();
      [row, column] = [row + Math.sign(down), column + right];
    }
  });
}

document.addEventListener('click', async ({ target }) => {
  if (target === dialog || target === findElement('#close')) dialog.close();
  if (!(target instanceof HTMLElement)) return;
  if (target.id === 'expand') {
    const open = target.textContent === 'Expand all';
    for (const group of document.querySelectorAll('#findings details')) group.open = open;
    target.textContent = open ? 'Collapse all' : 'Expand all';
  }
  if (target.matches('[data-copy]')) {
    const code = /** @type {Element} */ (target.previousElementSibling);
    try {
      await navigator.clipboard.writeText(code.textContent);
      target.textContent = 'Copied';
    } catch {
      // A page that is served without TLS has no clipboard.
      getSelection()?.selectAllChildren(code);
    }
  }
});

if (form) {
  const applyFilters = () => {
    renderResults();
    writeFiltersToUrl();
  };
  findElement('#no-script').remove();
  form.hidden = false;
  form.addEventListener('input', applyFilters);
  form.addEventListener('submit', (event) => event.preventDefault());
  // The event comes before the fields are cleared.
  form.addEventListener('reset', () => setTimeout(applyFilters));
  addEventListener('hashchange', readFiltersFromUrl);
  document.addEventListener('keydown', (event) => {
    if (event.key !== '/' || dialog.open || event.target === findElement('[name=q]')) return;
    event.preventDefault();
    findElement('[name=q]').focus();
  });
  for (const body of document.querySelectorAll('.grid')) enableKeyboardNavigation(findElement('tbody', body));
  readFiltersFromUrl();
}
