// Node's own `import()`, for a test that needs a real module namespace.
module.exports = (specifier) => import(specifier);
