import { addTest, type Suite, type Test } from '../ids/suite.js';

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
    cdataPropName: '#cdata',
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
    const children = element.testcase as Element[];
    const problems = children.filter((child) => child.failure || child.error);
    const outcome = problems.length > 0 ? 'failed' : 'passed';
    const state = children.some((child) => child.skipped) ? 'skipped' : outcome;
    const id = [...new Set([...suites, classname, name])].filter(Boolean).join(' > ');
    addTest(tests, unescapeXml(id), state, problems.map(messageOf).join('\n'));
  }
}

/** The message of a `<failure>` or `<error>`, and its body, which often repeats the message. */
function messageOf(problem: Element): string {
  const message = decode(problem[':@']?.message ?? '');
  const body = ((problem.failure ?? problem.error) as Element[])
    .map(
      (part) =>
        (part['#cdata'] as Element[] | undefined)?.[0]?.['#text'] ?? decode(String(part['#text'] ?? '')),
    )
    .join('');
  return body.slice(0, message.length + 200).includes(message) ? body : `${message}\n${body}`;
}

/** Ids keep numeric references as they are, since stored runs name their tests that way. */
function decode(text: string): string {
  const character = (_: string, code: string) => String.fromCodePoint(Math.min(Number(`0${code}`), 0x10ffff));
  return unescapeXml(text.replace(/&#(\d{1,7}|x[\da-f]{1,6});/gi, character));
}

const ENTITIES: Record<string, string> = { lt: '<', gt: '>', amp: '&', quot: '"', apos: "'" };

function unescapeXml(text: string): string {
  return text.replace(/&(lt|gt|amp|quot|apos);/g, (_, name: string) => ENTITIES[name] ?? '');
}
