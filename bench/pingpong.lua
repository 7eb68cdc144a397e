-- Both rulings of the ping-pong law. Each agent's control state is a set, and
-- deliveries go to one stream.
local from, to, message = ARGV[1], ARGV[2], ARGV[3]
local kind = string.sub(message, 1, 5)

if kind == 'ping(' and redis.call('SADD', from, 'pingTo ' .. to) == 1 then
  redis.call('SADD', to, 'pingFrom ' .. from)
elseif kind == 'pong(' and redis.call('SREM', from, 'pingFrom ' .. to) == 1 then
  redis.call('SREM', to, 'pingTo ' .. from)
else
  to, message = from, 'messageIgnored'
end
return redis.call('XADD', KEYS[1], '*', 'from', from, 'to', to, 'text', message)
