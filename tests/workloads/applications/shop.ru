# A Rails application in one file: routes, a controller, models in SQLite, and templates.
require 'logger'
require 'rails'
require 'action_controller/railtie'
require 'active_record'

class Shop < Rails::Application
  config.root = Dir.pwd
  config.eager_load = config.cache_classes = true
  config.logger = Logger.new(File::NULL)
  config.secret_key_base = 'not a secret'
  config.hosts.clear
  routes.append do
    get '/orders/:name' => 'orders#index'
    get '/stackprof/start'
    get '/stackprof/stop'
  end
end

ActiveRecord::Base.establish_connection(adapter: 'sqlite3', database: 'shop.sqlite3', pool: 8)
ActiveRecord::Schema.verbose = false
ActiveRecord::Schema.define do
  create_table(:customers, force: true) { |t| t.string :name }
  create_table(:orders, force: true) { |t| t.references :customer; t.decimal :total; t.timestamps }
end

class Customer < ActiveRecord::Base
  has_many :orders
end

class Order < ActiveRecord::Base
  belongs_to :customer
end

Customer.transaction do
  Customer.create!(name: 'ada', orders: Array.new(40) { |n| Order.new(total: n * 1.25) })
end

class OrdersController < ActionController::Base
  PAGE = <<~ERB.freeze
    <h1><%= @customer.name.titleize %></h1>
    <% @customer.orders.each do |order| %>
      <%= tag.p(number_to_currency(order.total)) %> <%= time_ago_in_words(order.created_at) %>
    <% end %>
  ERB
  File.write('orders.html.erb', PAGE)
  prepend_view_path Dir.pwd

  def index
    @customer = Customer.includes(:orders).find_by!(name: params[:name])
    params[:json] ? render(json: @customer.orders) : render(template: 'orders')
  end
end

class StackprofController < ActionController::Base
  def start
    require 'stackprof'
    StackProf.start(mode: :cpu, interval: 1000)
    head :ok
  end

  def stop
    StackProf.stop
    render json: StackProf.results[:frames].values.map { |frame| frame.values_at(:name, :samples) }
  end
end

run Shop.initialize!
