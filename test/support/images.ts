/** Has Python, Go, Rust, Java, PostgreSQL and their tools. `npm test` builds it from scripts/tools.Dockerfile. */
export const TOOLS_IMAGE = 'roundpen-test-tools';
