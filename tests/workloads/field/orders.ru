# A Rack application. One line searches all customers for each order, where it should use a hash.
require "json"

class Orders
  CUSTOMERS = Array.new(400) { |id| { id: id, name: "customer #{id}" } }
  ORDERS = Array.new(200) { |number| { number: number, customer: number * 7 % 400 } }

  def row(order)
    customer = CUSTOMERS.find { |each| each[:id] == order[:customer] } # planted
    { number: order[:number], name: customer[:name] }
  end

  def call(_request)
    [200, { "content-type" => "application/json" }, [JSON.generate(ORDERS.map { |order| row(order) })]]
  end
end

run Orders.new
