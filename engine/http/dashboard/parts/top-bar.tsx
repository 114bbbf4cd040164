import { NO_ANSWER } from '../api.js';
import type { Monitor } from '../live/monitor.js';
import { OVERVIEW_LINK } from '../route.js';
import type { Theme } from '../theme.js';
import { Button } from './button.js';
import { Icon, Logo } from './icon.js';

interface TopBarProps {
  monitor: Monitor;
  theme: Theme;
  onTheme: (theme: Theme) => void;
}

export function TopBar({ monitor, theme, onTheme }: TopBarProps) {
  const otherTheme = theme === 'dark' ? 'light' : 'dark';
  const state = stateOf(monitor);
  return (
    <header class="top-bar">
      <a class="brand" href={OVERVIEW_LINK}>
        <Logo />
        Ringstation
      </a>
      {monitor.isSignedIn && (
        <span class={`connection ${state.toLowerCase()}`} role="status">
          {state}
        </span>
      )}
      <Button tone="quiet" label={`Use the ${otherTheme} theme`} onPress={() => onTheme(otherTheme)}>
        <Icon name={otherTheme} />
      </Button>
      {monitor.isSignedIn && (
        <Button key="leave" tone="quiet" label="Sign out" onPress={() => monitor.signOut()}>
          <Icon name="leave" />
        </Button>
      )}
    </header>
  );
}

function stateOf({ figures, failure }: Monitor): string {
  if (failure) return failure.status === NO_ANSWER ? 'Disconnected' : 'Failing';
  return figures ? 'Live' : 'Connecting';
}
