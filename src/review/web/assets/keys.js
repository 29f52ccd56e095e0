// Keys, filters and folding. Without this script, every page can still be read in full.

const all = (selector, root = document) => [...root.querySelectorAll(selector)];

/** Opens whatever hides the element that the address names. A line that was left out falls back to its file. */
function reveal(id) {
  const target = document.getElementById(id) ?? document.getElementById(id.replace(/-\d+$/, ''));
  if (!target) return;
  for (let fold = target.closest('details'); fold; fold = fold.parentElement.closest('details')) {
    fold.open = true;
    fold.hidden = false;
  }
  (target.closest('details') ?? target).querySelector('[data-stop]')?.focus({ preventScroll: true });
  target.scrollIntoView();
}

function move(by) {
  const stops = all('[data-stop]').filter((stop) => stop.checkVisibility());
  const at = stops.indexOf(document.activeElement);
  const next = at === -1 ? stops.find((stop) => stop.getBoundingClientRect().top >= 0) : stops[at + by];
  next?.focus({ preventScroll: true });
  // A file's name sticks to the top while its lines scroll, so it is the file that must come into view.
  next?.closest('.file')?.scrollIntoView({ block: 'start' });
  next?.scrollIntoView({ block: 'nearest' });
}

/** Draws the lines of the files that are now in sight. Their markup was escaped when the page was made. */
function drawLines(root) {
  for (const held of all('.diff > noscript', root)) {
    if (held.closest('details:not([open])')) continue;
    // In a part that a live page fetched, they are elements already.
    if (held.childElementCount > 0) held.replaceWith(...held.children);
    else held.outerHTML = held.textContent;
  }
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const dark = dataset.scheme
    ? dataset.scheme === 'dark'
    : matchMedia('(prefers-color-scheme: dark)').matches;
  dataset.scheme = dark ? 'light' : 'dark';
}

function applyFilter() {
  const input = document.getElementById('filter');
  if (!input) return;
  const wanted = input.value.toLowerCase();
  for (const item of all('[data-filter]', input.closest('section'))) {
    (item.closest('tr') ?? item).hidden = !item.dataset.filter.toLowerCase().includes(wanted);
  }
}

function showLocalTimes() {
  for (const time of all('time')) {
    time.textContent = new Date(time.dateTime).toLocaleString([], {
      dateStyle: 'medium',
      timeStyle: 'short',
    });
  }
}

const KEYS = {
  j: () => move(1),
  k: () => move(-1),
  t: switchTheme,
  '/': () => document.getElementById('filter')?.focus(),
};

document.addEventListener('keydown', (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches('input')) {
    if (event.key === 'Escape' || event.key === 'Enter') event.target.blur();
    return;
  }
  const link = /^[1-9]$/.test(event.key) && all('[data-section]')[event.key - 1];
  const action = link ? () => link.click() : KEYS[event.key];
  if (!action) return;
  event.preventDefault();
  action();
});

document.addEventListener('click', ({ target }) => {
  if (target.closest('[data-theme]')) switchTheme();
  const fold = target.dataset.fold;
  if (fold) for (const file of all('.file', target.closest('section'))) file.open = fold === 'open';
  const link = target.closest('a[href^="#"]');
  // After the browser's own jump, which would take the focus away again.
  if (link) setTimeout(() => reveal(link.hash.slice(1)));
});

document.addEventListener('toggle', ({ target }) => drawLines(target), true);
document.addEventListener('input', applyFilter);
document.addEventListener('refreshed', () => {
  drawLines(document);
  applyFilter();
  showLocalTimes();
});
showLocalTimes();
drawLines(document);
if (location.hash) reveal(location.hash.slice(1));
