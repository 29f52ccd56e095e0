// Keeps a page of `roundpen ui` current, without losing the reader's place.

const POLL_MS = 1500;
const token = new URLSearchParams(location.search).get('token');
const status = document.getElementById('connection');
/** What the server last sent for each part, and for each iteration's body. */
const sent = new Map();
let version = '';

const address = (path, query) => `${path}?${new URLSearchParams({ token, ...query })}`;
const parse = (markup) => new DOMParser().parseFromString(markup, 'text/html');

async function ask(url, options) {
  const response = await fetch(url, options);
  if (!response.ok) throw new Error(await response.text());
  return response;
}

/** Swaps an element for its new form, and keeps what was unfolded, loaded, typed and focused in it. */
function replace(old, fresh) {
  const focused = old.contains(document.activeElement) ? document.activeElement : undefined;
  const twin = (element) => fresh.querySelector(`#${CSS.escape(element.id)}`);
  for (const body of old.querySelectorAll('[data-iteration]')) twin(body)?.replaceWith(body.cloneNode(true));
  for (const fold of old.querySelectorAll('details[id]')) twin(fold)?.toggleAttribute('open', fold.open);
  for (const input of old.querySelectorAll('input[id]')) twin(input)?.setAttribute('value', input.value);
  const scrolled = [...old.querySelectorAll('.transcript')].map((it) => it.scrollTop);
  const holder = focused?.closest('[id]');
  old.replaceWith(fresh);
  for (const [index, it] of fresh.querySelectorAll('.transcript').entries())
    it.scrollTop = scrolled[index] ?? 0;
  const again = holder && document.getElementById(holder.id);
  (again?.querySelector(':scope > summary') ?? again)?.focus({ preventScroll: true });
  document.dispatchEvent(new Event('refreshed'));
}

/** An iteration's body is fetched when it is opened, and again while it can still change. */
async function loadBodies() {
  for (const { id, dataset } of document.querySelectorAll('[open] > [data-iteration]:not([data-final])')) {
    const markup = await (await ask(address(`${location.pathname}/iterations/${dataset.iteration}`))).text();
    const old = document.getElementById(id);
    if (old && sent.get(id) !== markup) replace(old, parse(markup).getElementById(id));
    sent.set(id, markup);
  }
}

async function refresh() {
  const head = document.querySelector('[data-head]')?.dataset.head ?? '';
  const response = await ask(address(location.pathname, { version, head }));
  if (response.status === 204) return;
  version = response.headers.get('x-version') ?? '';
  const page = parse(await response.text());
  document.title = page.title;
  for (const part of page.querySelectorAll('[data-part]')) {
    const markup = part.outerHTML;
    const old = document.getElementById(part.id);
    if (old && sent.get(part.id) !== markup) replace(old, part);
    sent.set(part.id, markup);
  }
  await loadBodies();
}

async function attempt(action) {
  try {
    await action();
    status.textContent = '';
  } catch (error) {
    status.textContent = error instanceof TypeError ? 'Not live: roundpen ui has ended.' : error.message;
  }
}

document.addEventListener('toggle', () => attempt(loadBodies), true);
document.addEventListener('click', ({ target }) => {
  const when = target.dataset.end;
  if (!when) return;
  if (when === 'now' && !confirm('Stop now? The iteration under way gets no verdict.')) return;
  attempt(() => ask(address(`${location.pathname}/stop`, { when }), { method: 'POST' }).then(refresh));
});

async function poll() {
  if (!document.hidden) await attempt(refresh);
  setTimeout(poll, POLL_MS);
}
setTimeout(poll, POLL_MS);
