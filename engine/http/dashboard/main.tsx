import { render } from 'hono/jsx/dom';
import { App } from './app.js';
import { Monitor } from './live/monitor.js';
import { takeTokenFromAddress } from './session.js';

const monitor = new Monitor();

takeTokenFromAddress();
// A link that is pasted into an open dashboard changes only the fragment, and loads nothing.
addEventListener('hashchange', () => takeTokenFromAddress() && monitor.restart());
document.addEventListener('visibilitychange', () => monitor.restart());

monitor.restart();
render(<App monitor={monitor} />, document.querySelector<HTMLElement>('#app')!);
