import { useEffect, useState } from "preact/hooks";
import { formatDuration } from "../../../../shared/models/clock.ts";

export function Countdown({ until }: { until: number }) {
  const [, tick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => tick(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  return <span role="timer">{formatDuration(Math.max(0, until - Date.now()))}</span>;
}
