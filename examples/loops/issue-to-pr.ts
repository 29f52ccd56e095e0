import type { Workflow } from 'roundpen';

/** A planner splits the issue. Each change has a maker, and is kept only if a checker finds it sound. */
export default async function ({ agent, loop, keep, pipeline, z }: Workflow) {
  const changes = await agent(
    'Split the issue in your untrusted input into independent changes to this code.',
    {
      schema: z.array(z.string().max(500)).max(4),
    },
  );

  return pipeline(
    changes,
    (change) => loop(`Make this one change for the issue, with a test: ${change}`, { name: change }),
    async (draft, change) => {
      if (!draft.ok) return { change, kept: false, reason: draft.reason };
      const { sound, reason } = await agent(
        `Review the newest commits. Do they do this, and no more? ${change}`,
        {
          on: draft,
          schema: z.object({ sound: z.boolean(), reason: z.string() }),
        },
      );
      return { change, ...(sound ? await keep(draft) : { kept: false, reason }) };
    },
  );
}
