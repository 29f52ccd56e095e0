# Adds tests until they cover 90% of the lines. An iteration that lowers the figure is rejected.
prompt:
  text: |
    Pick the least covered behaviour that matters, and test it in a new file. Assert what it should do, so that
    the test would fail if the code were wrong. Report any bug that you find in your notes.
setup: npm ci
policy: [npm]
checks:
  - name: coverage
    run: node --test --experimental-test-coverage
    score: { number: 'all files\s*\|\s*([\d.]+)', better: higher, target: 90 }
# Deleting untested code would raise the figure too, so the code is protected. New files are always welcome.
protect: [src/, test/]
limits: { iterations: 15, usd: 10 }
