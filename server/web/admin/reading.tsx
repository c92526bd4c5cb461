import type { ComponentChild } from "preact";
import { useEffect, useState } from "preact/hooks";
import { messageOf } from "../../../shared/errors.ts";
import { moment } from "../common/format.ts";

export interface Reading<Value> {
  last?: { value: Value; askedAt: number };
  /** Whether `last` answers the question that is asked now. */
  isForQuestion: boolean;
  /** Why the newest attempt failed. */
  problem?: string;
}

/** Loads again when the question changes, and at each new `round`. */
export function useReading<Value>(
  load: () => Promise<Value>,
  question: string,
  round: number,
): Reading<Value> {
  const [last, setLast] = useState<{ value: Value; askedAt: number; question: string }>();
  const [failure, setFailure] = useState<{ problem: string; question: string }>();
  useEffect(() => {
    let isWanted = true;
    const askedAt = Date.now();
    load().then(
      (value) => {
        if (!isWanted) return;
        setLast({ value, askedAt, question });
        setFailure(undefined);
      },
      (error) => isWanted && setFailure({ problem: messageOf(error), question }),
    );
    return () => {
      isWanted = false;
    };
  }, [question, round]);
  const problem = failure?.question === question ? failure.problem : undefined;
  return { last, isForQuestion: last?.question === question, problem };
}

interface Props<Value> {
  reading: Reading<Value>;
  onRefresh(): void;
  children(value: Value, askedAt: number): ComponentChild;
}

/** Figures never stand under another question's label, and old ones say how old they are. */
export function Figures<Value>({
  reading: { last, isForQuestion, problem },
  onRefresh,
  children,
}: Props<Value>) {
  const shown = problem && !isForQuestion ? undefined : last;
  return (
    <>
      {problem && (
        <p class="callout bad" role="alert">
          {problem} {shown && `These figures are from ${moment(shown.askedAt)}.`}
          <button type="button" onClick={onRefresh}>
            Refresh
          </button>
        </p>
      )}
      {!last && !problem && <p class="muted">Loading…</p>}
      {shown && (
        <div class="figures" aria-busy={!isForQuestion} data-stale={Boolean(problem)}>
          {children(shown.value, shown.askedAt)}
        </div>
      )}
    </>
  );
}
