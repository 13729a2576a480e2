-- Ends another's hold, and tells it. ok | gone
function verbs.evict(id)
  local request = findRequest(id)
  local held = request and request.list == HOLDERS
  if held then
    tellTakers(id, 'evicted %s')
    drop(id, request)
  end
  grantFromHead()
  return held and 'ok' or 'gone'
end
