import type { Child, PropsWithChildren } from 'hono/jsx';
import { Icon, type IconName } from './icon.js';

interface PlaceholderProps {
  icon: IconName;
  title: string;
  action?: Child;
}

/** Stands where there is nothing to show, and says why. */
export const Placeholder = ({ icon, title, action, children }: PropsWithChildren<PlaceholderProps>) => (
  <div class={`placeholder ${icon}`}>
    <Icon name={icon} />
    <strong>{title}</strong>
    <p>{children}</p>
    {action}
  </div>
);

export const Loading = () => (
  <div class="placeholder" role="status">
    <span class="spinner" />
    <p>Loading…</p>
  </div>
);

export const Alert = ({ children }: PropsWithChildren) => (
  <div class="alert" role="alert">
    <Icon name="warning" />
    <p>{children}</p>
  </div>
);
