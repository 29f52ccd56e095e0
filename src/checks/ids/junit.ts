import { addTest, type Suite, type Test } from './suite.js';

/** An element as fast-xml-parser gives it with `preserveOrder`: its children under its tag. */
type Element = Record<string, unknown> & { ':@'?: Record<string, string> };

/** Reads one JUnit XML document, or several in a row. */
export async function readJUnit(xml: string): Promise<Suite> {
  const { XMLParser, XMLValidator } = await import('fast-xml-parser');
  const parser = new XMLParser({
    preserveOrder: true,
    ignoreAttributes: false,
    attributeNamePrefix: '',
    parseTagValue: false,
    // A report has no use for entities of its own, and they can grow without bound.
    processEntities: false,
  });
  const tests: Test[] = [];
  try {
    for (const document of xml.trim().split(/(?<=<\/testsuites?>\s{0,9}|\/>)(?=<\?xml )/)) {
      if (XMLValidator.validate(document) !== true) throw new SyntaxError('not XML');
      collect(parser.parse(document), [], tests);
    }
    return { runner: 'junit', tests };
  } catch {
    return { runner: 'junit', tests, fault: 'the report is not well-formed XML' };
  }
}

function collect(elements: Element[], suites: string[], tests: Test[]): void {
  for (const element of elements) {
    const { name = '', classname = '' } = element[':@'] ?? {};
    if (element.testsuites) collect(element.testsuites as Element[], suites, tests);
    if (element.testsuite)
      collect(element.testsuite as Element[], name === 'pytest' ? suites : [...suites, name], tests);
    if (!element.testcase) continue;
    const has = (tag: string) => (element.testcase as Element[]).some((child) => tag in child);
    const id = [...new Set([...suites, classname, name])].filter(Boolean).join(' > ');
    addTest(
      tests,
      unescapeXml(id),
      has('skipped') ? 'skipped' : has('failure') || has('error') ? 'failed' : 'passed',
    );
  }
}

const ENTITIES: Record<string, string> = { lt: '<', gt: '>', amp: '&', quot: '"', apos: "'" };

function unescapeXml(text: string): string {
  return text.replace(/&(lt|gt|amp|quot|apos);/g, (_, name: string) => ENTITIES[name] ?? '');
}
