/** The labels on what roundpen makes. Other versions read them, so a changed meaning needs a new name. */
export const LABELS = {
  /** On a container: the id of its run. */
  run: 'roundpen.run',
  /** On a container: the orchestrator's process, as JSON. */
  owner: 'roundpen.owner',
  lifetimeMs: 'roundpen.lifetime-ms',
  /** On a prepared image: a hash of its key. */
  prepared: 'roundpen.prepared',
  preparedAt: 'roundpen.prepared-at',
  /** Percent-encoded. */
  note: 'roundpen.note',
  /** On a sandbox image: the volumes that its base declared, as JSON. */
  volumes: 'roundpen.volumes',
} as const;
