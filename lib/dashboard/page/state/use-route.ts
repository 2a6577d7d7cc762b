import { useEffect, useState } from 'preact/hooks';
import { type Choices, formatRoute, parseRoute, type Route } from './route.ts';

export function useRoute(): Route {
  const [route, setRoute] = useState(() => parseRoute(location.hash));
  useEffect(() => {
    const follow = (): void => setRoute(parseRoute(location.hash));
    addEventListener('hashchange', follow);
    follow();
    return () => removeEventListener('hashchange', follow);
  }, []);
  return route;
}

/** Changes filters in place, so that Back leaves the view instead of undoing each keystroke. */
export function choose(choices: Choices): void {
  location.replace(formatRoute({ ...parseRoute(location.hash), ...choices }));
}
