// The certificate library will not load without Reflect's metadata functions, though it stores nothing in them.
for (const name of ['getMetadata', 'getOwnMetadata', 'defineMetadata']) {
  if (!(name in Reflect)) Object.assign(Reflect, { [name]: () => undefined });
}
