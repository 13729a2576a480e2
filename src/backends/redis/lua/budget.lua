-- Gives the bound on one call's work, since Redis serves nobody else meanwhile. A step is a visit to one request.

local budget = {}

local STEPS_PER_CALL = 256
-- Each loop takes this many for free, so that a crowded lock does not hold up the others in its call.
local FREE_STEPS = 2

local stepsLeft = STEPS_PER_CALL

-- Whether the open lock has holders to remove or grants to make that this call could not afford.
budget.unfinished = false

function budget.setUnfinished(unfinished)
  budget.unfinished = unfinished
end

-- Spends a step, and returns whether a loop may take it. `step` counts that loop's steps from 1.
function budget.allows(step)
  if step <= FREE_STEPS then return true end
  stepsLeft = stepsLeft - 1
  return stepsLeft >= 0
end

-- For a loop that cannot stop halfway.
function budget.spend()
  stepsLeft = stepsLeft - 1
end

function budget.isSpent()
  return stepsLeft < 0
end

return budget
