const EXAMPLES = [
  ["Website", "Build a website for a neighbourhood bakery"],
  ["Chart", "Make a monthly revenue chart for a shop"],
  ["Printable", "Make a printable menu for a taco truck"],
  ["Question", "What is a closure in JavaScript?"],
] as const;

export function Welcome({ onPick }: { onPick(prompt: string): void }) {
  return (
    <div class="welcome">
      <div class="column">
        <h2>What shall we make?</h2>
        <p class="muted">This is the agent from the terminal, at work on files kept in your browser.</p>
        <div class="examples">
          {EXAMPLES.map(([kind, prompt]) => (
            <button key={kind} type="button" onClick={() => onPick(prompt)}>
              <strong>{kind}</strong> {prompt}
            </button>
          ))}
        </div>
      </div>
    </div>
  );
}
