import { Setting } from './setting.js';

export type Theme = 'light' | 'dark';

export const prefersDark = matchMedia('(prefers-color-scheme: dark)');

const choice = new Setting('localStorage', 'theme');
const systemTheme = (): Theme => (prefersDark.matches ? 'dark' : 'light');

export const currentTheme = (): Theme => (choice.value as Theme | undefined) ?? systemTheme();

/** Choosing the system's own theme goes back to following the system. */
export function chooseTheme(theme: Theme): void {
  choice.value = theme === systemTheme() ? undefined : theme;
}
