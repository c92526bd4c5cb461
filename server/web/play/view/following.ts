import { useLayoutEffect, useRef } from "preact/hooks";

/** Keeps a scrolling box at its end as it grows, until the reader scrolls up or opens something. A new `topic` starts again. */
export function useFollowing(topic: unknown) {
  const scroller = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const box = scroller.current;
    if (!box?.firstElementChild) return;
    let isFollowing = true;
    let lastTop = 0;
    const observer = new ResizeObserver(() => {
      if (isFollowing) box.scrollTop = box.scrollHeight;
    });
    for (const element of [box, box.firstElementChild]) observer.observe(element);
    box.onscroll = () => {
      const isAtEnd = box.scrollHeight - box.scrollTop - box.clientHeight < 4;
      isFollowing = isAtEnd || (isFollowing && box.scrollTop >= lastTop);
      lastTop = box.scrollTop;
    };
    box.onclick = ({ target }) => {
      if (target instanceof Element && target.closest("summary")) isFollowing = false;
    };
    return () => observer.disconnect();
  }, [topic]);
  return scroller;
}
