import { parseJson } from '../../../util/json.js';

interface Stage {
  from: string;
  name?: string;
  /** The sources of its COPY and ADD lines that lie in the build's context, as they are written. */
  copied: string[];
}

/** What roundpen needs to know of a project's Dockerfile before the engine reads it. */
export function stagesOf(dockerfile: string): Stage[] {
  const joined = dockerfile
    .replaceAll('\r\n', '\n')
    .replace(/^[ \t]*(#.*)?\n/gm, '')
    .replace(/\\[ \t]*\n/g, ' ');
  const lines = withoutHeredocs(joined).matchAll(/^[ \t]*(FROM|COPY|ADD)[ \t]+((?:--\S+[ \t]+)*)(.+)/gim);
  const stages: Stage[] = [];
  for (const [, instruction = '', flags = '', rest = ''] of lines) {
    const listed = parseJson(rest);
    const words = Array.isArray(listed)
      ? listed.map(String)
      : (rest.replace(/["']/g, '').match(/\S+/g) ?? []);
    if (/from/i.test(instruction))
      stages.push({ from: words[0] ?? '', name: words[2]?.toLowerCase(), copied: [] });
    else if (!/--from=/i.test(flags))
      stages.at(-1)?.copied.push(...words.slice(0, -1).filter((it) => !/^(\w+:\/\/|git@|<<)/.test(it)));
  }
  return stages;
}

/** A script in a heredoc may have lines that look like instructions, such as Python's `from x import y`. */
function withoutHeredocs(text: string): string {
  const delimiters: string[] = [];
  const instructions = text.split('\n').filter((line) => {
    if (delimiters.length > 0) {
      if (line.trim() === delimiters[0]) delimiters.shift();
      return false;
    }
    for (const [, name = ''] of line.matchAll(/\s<<-?["']?([\w.-]+)/g)) delimiters.push(name);
    return true;
  });
  return instructions.join('\n');
}
