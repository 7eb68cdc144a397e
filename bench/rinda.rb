# Rinda over DRb, for the tuples job.
#
#   ruby rinda.rb serve LAYOUT TUPLES FILE              writes its URI to FILE
#   ruby rinda.rb call LAYOUT TUPLES URI CALLERS SECS   prints operations a second
#
# Rinda gets its fastest set-up: each caller is a process, so that none waits for
# another's interpreter lock, and calls the space directly, without the second
# round trip by which TupleSpaceProxy guards a take.
require "drb/drb"
require "rinda/tuplespace"

mode, layout, tuples, *rest = ARGV
tuples = Integer(tuples)
# Rinda's only index is on a leading symbol.
tuple = ->(key, value) { layout == "first" ? [:"k#{key}", :item, value] : [:item, key, value] }
now = -> { Process.clock_gettime(Process::CLOCK_MONOTONIC) }

if mode == "serve"
  space = Rinda::TupleSpace.new
  tuples.times { |key| space.write(tuple.(key, 0)) }
  DRb.start_service("druby://127.0.0.1:0", space)
  File.write("#{rest[0]}.new", DRb.uri)
  File.rename("#{rest[0]}.new", rest[0])
  DRb.thread.join
end

uri, callers, seconds = rest[0], Integer(rest[1]), Float(rest[2])
gate, opener = IO.pipe
reports = Array.new(callers) do |place|
  report, writer = IO.pipe
  fork do
    opener.close
    space = DRbObject.new_with_uri(uri)
    space.read(tuple.(tuples - 1, nil), 0)
    writer.puts "connected"
    gate.read
    operations, deadline = 0, now.() + seconds
    while operations.zero? || now.() < deadline
      key = place + callers * rand(tuples / callers)
      space.write(space.take(tuple.(key, nil), 0))
      operations += 2
    end
    writer.puts operations
  end
  writer.close
  report
end
reports.each(&:readline)
start = now.()
opener.close
puts reports.sum { |report| Integer(report.readline) } / (now.() - start)
Process.waitall
