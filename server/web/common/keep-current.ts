/** Calls `refresh` at intervals while the tab is visible, and when it becomes so. Returns what ends that. */
export function keepCurrent(refresh: () => unknown, intervalMs: number): () => void {
  const tick = () => document.hidden || refresh();
  const timer = setInterval(tick, intervalMs);
  document.addEventListener("visibilitychange", tick);
  return () => {
    clearInterval(timer);
    document.removeEventListener("visibilitychange", tick);
  };
}
