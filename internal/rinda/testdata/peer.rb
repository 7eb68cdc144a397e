# A Rinda tuple space for the test beside this folder. Each line of input is a
# request, an id and a Ruby literal. Each line of output is an answer in JSON.
require "json"
require "rinda/tuplespace"

space = Rinda::TupleSpace.new
entries = {}
# Equal tuples are told apart by the object that Rinda keeps for each.
ids = {}.compare_by_identity
matches = ->(template) { space.read_all(template).map { |tuple| ids.fetch(tuple) }.sort }

$stdout.sync = true
$stdin.set_encoding("UTF-8").each_line do |line|
  request, id, literal = line.chomp.split(" ", 3)
  id, value = Integer(id), eval(literal)
  answer = {}
  case request
  when "write"
    entries[id] = space.write(value)
    ids[entries[id].value] = id
  when "cancel"
    entry = entries.fetch(id)
    answer[:found] = id if matches.(entry.value).include?(id)
    entry.cancel
  when "read_all"
    answer[:matches] = matches.(value)
  when "read", "take"
    answer[:matches] = matches.(value)
    begin
      answer[:found] = ids.fetch(space.public_send(request, value, 0))
    rescue Rinda::RequestExpiredError
      answer[:found] = 0
    end
  else
    abort "unknown request #{request}"
  end
  puts JSON.generate(answer)
end
