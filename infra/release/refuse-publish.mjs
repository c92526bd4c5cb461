// npm runs this before it publishes the folder. The gate publishes a tarball, for which npm runs no script.
console.error("A release must pass its probes before it becomes `latest`. Run: npm run publish:gated");
process.exitCode = 1;
