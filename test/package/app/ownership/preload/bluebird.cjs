globalThis.Promise = require('bluebird');
