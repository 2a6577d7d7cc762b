/** The cluster that is meant when none is named: the only one apart from `jobs`, or `jobs` if it is alone. */
export function defaultCluster(rmIDs: readonly string[]): string | undefined {
  const candidates = rmIDs.length > 1 ? rmIDs.filter((rmID) => rmID !== 'jobs') : rmIDs;
  return candidates.length === 1 ? candidates[0] : undefined;
}
