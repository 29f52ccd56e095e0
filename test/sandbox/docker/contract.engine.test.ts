import { engineContract } from '../contract.js';
import { open } from './open.js';

engineContract("Docker's API", open);
