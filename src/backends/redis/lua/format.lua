-- The constants of stored format 1, which docs/protocol.md describes.

local format = {}

-- The field that holds a lock's state.
format.STATE = 'baton1:state'
-- A lock that only one request has touched has a single field: this prefix plus the request's id.
format.SOLE_HOLDER = 'baton1='
-- A withdrawn request whose sharers keep its hold still has its own field. So it is remembered as this plus its id.
format.WITHDRAWN = '~'

-- The lists that a request can be in. A condition's list is this prefix plus the condition's name.
format.HOLDERS = 'holders'
format.QUEUE = 'queue'
format.MEMORY = 'memory'
format.CONDITION = 'condition:'

-- The capacity of a lock. A reader weighs 1, and an exclusive holder all of it.
format.WHOLE = 1000000000

-- A waiting client checks in every second. After this many ms of silence its waiters lapse.
format.WAITER_TIMEOUT = 5000

return format
