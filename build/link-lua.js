// Joins Lua modules into one script, since Redis has no `require`.
//
// A module is ordinary Lua, written in this shape:
//
//   local hash = require('redis.hash')     what it takes
//   local lists = {}
//   lists.LIMIT = 10                       what it gives: members that are set or defined at the left margin
//   function lists.first() ... end
//   return lists
//
// Redis makes a script's tables and closures anew on every call, so the modules' tables are not kept. A member
// becomes a plain local (`lists.first` is `redis_lists__first`), and an UPPER_CASE name for a literal becomes that
// literal. An indented `require` is linked where it stands. Its modules cost nothing until that line runs, are
// made anew each time it does, and cannot be required from outside that block.
//
// The linker reads line by line. It knows neither long strings nor block comments, and it trusts the indentation.

const STRING = /'(?:\\.|[^'\\\n])*'|"(?:\\.|[^"\\\n])*"/.source;
const STRING_OR_COMMENT = new RegExp(`(${STRING})|--.*`, 'g');
const STRING_OR_NAME = new RegExp(`${STRING}|(?<![\\w.:])([A-Za-z_]\\w*)(?:\\.(\\w+))?`, 'g');
const CONSTANT = new RegExp(`^(?:local |\\w+\\.)[A-Z][A-Z_]* = (\\d+|${STRING})$`);
const REQUIRE = /^ *local (\w+) = require\('([\w.-]+)'\)$/;
const TARGETS = /(?:^|\b(?:then|else|do) )\s*(?:function ([\w.]+)|([\w.[\], ]+) = )/g;

/**
 * Returns the script that runs the module `entry`. `read(name)` gives a module's source, and `interfaces` maps
 * the name of each interface to the module that implements it.
 */
export function linkLua(entry, read, interfaces = {}) {
  // By name. Once a module is linked, `members` maps each of its members to the text that stands for it.
  // `enclosedBy` is set when the block that it was linked in has ended.
  const modules = new Map();

  /** Returns the lines of a module and of those it requires, or none if it is linked already. */
  function link(name) {
    const known = modules.get(name);
    if (known && !known.members) throw new Error(`${name} is on a cycle of requires`);
    if (known?.enclosedBy)
      throw new Error(`${name} is out of reach: it is linked inside a block of ${known.enclosedBy}`);
    if (known) return [];
    const module = {};
    modules.set(name, module);

    const { self, lines, members, variables, constants } = parse(name, read(name));
    const tables = new Map([[self, members]]);
    const [before, body, enclosed] = [[], [], []];
    for (const line of lines) {
      const indent = line.search(/\S/);
      while (enclosed.at(-1)?.indent > indent) enclosed.pop().inner.enclosedBy ??= name;
      const [, alias, wanted] = line.match(REQUIRE) ?? [];
      if (!alias) {
        body.push(rewrite(line, { name, self, tables, constants }));
        continue;
      }
      const required = interfaces[wanted] ?? wanted;
      const linkedSoFar = modules.size;
      (indent ? body : before).push(...link(required));
      tables.set(alias, modules.get(required).members);
      if (indent) for (const inner of [...modules.values()].slice(linkedSoFar)) enclosed.push({ inner, indent });
    }
    module.members = members;
    const declaration = variables.length > 0 ? [`local ${variables.join(', ')}`] : [];
    return [...before, `-- ${name}`, ...declaration, 'do', ...body, 'end'];
  }

  return link(entry).join('\n');
}

/** Takes the comments, the constants and the module's own table out of its source. */
function parse(name, source) {
  const code = source.replace(STRING_OR_COMMENT, (_, string) => string ?? '');
  const self = code.match(/\nreturn (\w+)\s*$/)?.[1];
  const [lines, variables, members, constants] = [[], [], new Map(), new Map()];
  for (const line of code.split('\n').map((each) => each.trimEnd())) {
    if (line === '' || line === `local ${self} = {}` || line === `return ${self}`) continue;
    const [, table, declared] = line.match(/^(?:function |local )?(?:(\w+)\.)?(\w+)/) ?? [];
    const isMember = table !== undefined && table === self;
    const literal = line.match(CONSTANT)?.[1];
    if (literal && (isMember || !table)) {
      (isMember ? members : constants).set(declared, `(${literal})`);
      continue;
    }
    if (isMember && !members.has(declared)) {
      variables.push(`${name.replace(/\W/g, '_')}__${declared}`);
      members.set(declared, variables.at(-1));
    }
    lines.push(line);
  }
  return { self, lines, members, variables, constants };
}

/** Replaces the members and constants in one line. */
function rewrite(line, { name, self, tables, constants }) {
  const refuse = (reason) => {
    throw new Error(`${name}: ${reason}, in: ${line.trim()}`);
  };
  for (const [, defined, assigned] of line.matchAll(TARGETS)) {
    for (const target of (defined ?? assigned).split(',')) {
      const table = target.trim().match(/^(\w+)\.\w+$/)?.[1];
      if (table !== self && tables.has(table)) refuse(`only its own module may set ${target.trim()}`);
    }
  }
  return line.replace(STRING_OR_NAME, (text, word, member, at) => {
    if (word === 'require') refuse("a require must read local <name> = require('<module>')");
    const isTableKey = !member && line.startsWith(' = ', at + text.length);
    if (word === undefined || isTableKey) return text;
    if (!tables.has(word)) return constants.get(text) ?? text;
    return tables.get(word).get(member) ?? refuse(`${text} is not a member of a module`);
  });
}
