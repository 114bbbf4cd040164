import { readPage } from '../helpers/docs.js';

/** The page's code blocks in that language, in order. '' selects those that name none. */
export function blocksOf(page, language) {
  return [...readPage(page).matchAll(/^```(\w*)\n(.*?)^```$/gms)]
    .filter(([, named]) => named === language)
    .map(([, , source]) => source);
}
