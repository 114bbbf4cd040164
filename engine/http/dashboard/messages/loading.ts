import { useLayoutEffect, useState } from 'hono/jsx';
import type { PageQuery } from '../api.js';

export const PAGE_LENGTH = 25;
const LIST_PREVIEW_BYTES = 512;

interface Loaded<Value> {
  value?: Value;
  error?: Error;
}

/** Loads anew when a dependency changes. The old value stays until then, and an overtaken reply is ignored. */
export function useLoaded<Value>(load: () => Promise<Value>, dependencies: unknown[]): Loaded<Value> {
  const [loaded, setLoaded] = useState<Loaded<Value>>({});
  useLayoutEffect(() => {
    let isWanted = true;
    load().then(
      (value) => isWanted && setLoaded({ value }),
      (error: Error) => isWanted && setLoaded({ error }),
    );
    return () => void (isWanted = false);
  }, dependencies);
  return loaded;
}

/** A page that is empty has no reader to disturb, so it is loaded again whenever `news` changes. */
export function useLoadedPage<Item>(
  load: () => Promise<Item[]>,
  place: unknown,
  news: number,
): Loaded<Item[]> {
  const [attempt, setAttempt] = useState(0);
  const loaded = useLoaded(async () => ({ items: await load(), news }), [place, attempt]);
  const isOutdated = loaded.value?.items.length === 0 && loaded.value.news !== news;
  useLayoutEffect(() => {
    if (isOutdated) setAttempt(attempt + 1);
  }, [isOutdated, loaded]);
  return { value: loaded.value?.items, error: loaded.error };
}

/** The server ends a page of large payloads early, so one page here may take several of its. */
export async function fillPage<Item>(
  start: number,
  read: (position: number, query: PageQuery) => Promise<{ items: Item[]; next: number }>,
): Promise<Item[]> {
  const page: Item[] = [];
  for (let position = start; page.length < PAGE_LENGTH;) {
    const { items, next } = await read(position, {
      limit: PAGE_LENGTH - page.length,
      previewBytes: LIST_PREVIEW_BYTES,
    });
    if (items.length === 0) break;
    page.push(...items);
    position = next;
  }
  return page;
}
