-- Loops, strings and tables for LuaJIT. Each round is called from C, by gsub, so that the virtual
-- machine's frame returns soon and the judge can see where to.
local function primes(limit)
  local sieve, count = {}, 0
  for n = 2, limit do
    if not sieve[n] then
      count = count + 1
      for multiple = n * n, limit, n do sieve[multiple] = true end
    end
  end
  return count
end

local function waves(n)
  local sum = 0
  for i = 1, n do sum = sum + math.sin(i) * (i % 7) ^ 1.5 + math.floor(i / 3) end
  return sum
end

local function words(n)
  local list = {}
  for i = 1, n do list[i] = string.format("%x:%s", i * 7919 % 1000, tostring(i)):upper() end
  table.sort(list, function(a, b) return a > b end)
  return #table.concat(list, " ")
end

local function fibonacci(n)
  return n < 2 and n or fibonacci(n - 1) + fibonacci(n - 2)
end

string.gsub(string.rep(".", 20000), ".", function()
  return primes(10000) + waves(3000) + words(150) + fibonacci(20)
end)
