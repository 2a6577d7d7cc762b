// The token arrives in the link's fragment, which a browser sends to no server. It is kept in
// session storage, since a cookie would also go to every other port of 127.0.0.1.

const storageKey = 'fairlead-token';

export function takeToken(): void {
  const token = new URLSearchParams(location.hash.slice(1)).get('token');
  if (token === null) return;
  sessionStorage.setItem(storageKey, token);
  location.replace('#/overview');
}

export function authorization(): Record<string, string> {
  const token = sessionStorage.getItem(storageKey);
  return token ? { Authorization: `Bearer ${token}` } : {};
}
