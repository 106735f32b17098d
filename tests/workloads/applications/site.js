// site.js PORT FOLDER: Express on loopback, with the files of FOLDER and one route, for up to 15
// minutes. SIGINT ends it cleanly.
const express = require("express");

const app = express();
app.use(express.json());
app.get("/orders/:customer", function listOrders(request, response) {
	const orders = Array.from({ length: Number(request.query.n) }, (_, i) => ({
		id: (i * 7919) % 1000,
		customer: request.params.customer.replace(/\d+/g, "#"),
	}));
	response.cookie("seen", orders.length).json(orders.sort((a, b) => a.id - b.id));
});
app.use(express.static(process.argv[3]));
app.listen(Number(process.argv[2]), "127.0.0.1");
process.on("SIGINT", () => process.exit());
setTimeout(() => process.exit(), 900_000);
