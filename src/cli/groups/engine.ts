import type { Command } from 'commander';

const USING_AN_ENGINE = ['run', 'resume', 'workflow', 'serve', 'shell', 'doctor', 'build'];

const VARIABLES = {
  engine: 'ROUNDPEN_ENGINE',
  kubeContext: 'ROUNDPEN_KUBE_CONTEXT',
  kubeNamespace: 'ROUNDPEN_KUBE_NAMESPACE',
};

/** These flags become variables, so that they reach a detached process and every run that this one starts. */
export function addEngineOptions(parent: Command): void {
  for (const command of parent.commands) {
    addEngineOptions(command);
    if (!USING_AN_ENGINE.includes(command.name())) continue;
    command
      .optionsGroup('Where sandboxes run:')
      .option('--engine <name>', 'docker or kubernetes')
      .option('--kube-context <name>', "a context of your kubeconfig's")
      .option('--kube-namespace <name>', 'the namespace for pods (roundpen-sandboxes)')
      .hook('preAction', () => {
        for (const [flag, variable] of Object.entries(VARIABLES)) {
          const value = command.getOptionValue(flag);
          if (value !== undefined) process.env[variable] = value;
        }
      });
  }
}
