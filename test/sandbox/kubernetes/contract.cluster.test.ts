import { engineContract } from '../contract.js';
import { copyOfShipped, open } from './cluster.js';

// The contract allows no interface but the loopback, which takes the init container.
engineContract('Kubernetes', async () =>
  open({ namespace: await copyOfShipped('contract'), removeNetwork: true }),
);
