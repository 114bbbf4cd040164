import { useLayoutEffect, useRef, useState } from 'hono/jsx';
import { ErrorBoundary } from 'hono/jsx/dom';
import { clockTime } from './format.js';
import type { Monitor } from './live/monitor.js';
import { Overview } from './pages/overview.js';
import { SignIn } from './pages/sign-in.js';
import { StationPage } from './pages/station.js';
import { Alert, Loading, Placeholder } from './parts/notices.js';
import { TopBar } from './parts/top-bar.js';
import { currentRoute, type StationRoute } from './route.js';
import { chooseTheme, currentTheme, prefersDark } from './theme.js';

export function App({ monitor }: { monitor: Monitor }) {
  const [, setVersion] = useState(0);
  const redraw = () => setVersion((version) => version + 1);
  useLayoutEffect(() => {
    monitor.addEventListener('change', redraw);
    prefersDark.addEventListener('change', redraw);
    addEventListener('hashchange', redraw);
  }, []);

  const route = currentRoute();
  const theme = currentTheme();
  // Not in an effect: those of the charts run first, and read the theme's colours.
  if (document.documentElement.dataset.theme !== theme) document.documentElement.dataset.theme = theme;

  // A new page starts at its top, for the eye and for the keyboard.
  const main = useRef<HTMLElement>(null);
  const isFirstPage = useRef(true);
  useLayoutEffect(() => {
    document.title = route ? `${route.name} · Ringstation` : 'Ringstation';
    if (!isFirstPage.current) main.current?.focus({ preventScroll: true });
    isFirstPage.current = false;
    scrollTo(0, 0);
  }, [route?.name]);

  return (
    <>
      <TopBar monitor={monitor} theme={theme} onTheme={(chosen) => (chooseTheme(chosen), redraw())} />
      <main ref={main} tabindex={-1}>
        <ErrorBoundary fallbackRender={explain}>
          <Page monitor={monitor} route={route} />
        </ErrorBoundary>
      </main>
    </>
  );
}

/** Without this, the renderer would keep the last picture and say nothing. */
const explain = (error: Error) => (
  <Placeholder icon="warning" title="This page cannot be drawn">
    {error.message}
  </Placeholder>
);

function Page({ monitor, route }: { monitor: Monitor; route: StationRoute | undefined }) {
  const { figures, history, failure } = monitor;
  if (!monitor.isSignedIn)
    return <SignIn wasRefused={failure !== undefined} onToken={(token) => monitor.signIn(token)} />;
  if (!figures && !failure) return <Loading />;
  if (!figures) {
    return (
      <Placeholder icon="warning" title="The broker cannot be reached">
        {failure?.message} This page tries again every second.
      </Placeholder>
    );
  }
  return (
    <>
      {failure && (
        <Alert>
          {failure.message} These figures are from {clockTime(figures.timeMs)}, and this page tries again
          every second.
        </Alert>
      )}
      {route ? (
        <StationPage key={route.name} route={route} figures={figures} history={history} />
      ) : (
        <Overview figures={figures} history={history} />
      )}
    </>
  );
}
