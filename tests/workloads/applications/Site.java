// Site PORT FOLDER: Tomcat on loopback, with the files of FOLDER and one servlet, for up to 15 minutes.
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.io.PrintWriter;
import java.util.Comparator;
import java.util.stream.IntStream;
import org.apache.catalina.Context;
import org.apache.catalina.servlets.DefaultServlet;
import org.apache.catalina.startup.Tomcat;

public class Site extends HttpServlet {
    @Override
    protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException {
        response.setContentType("text/html;charset=UTF-8");
        PrintWriter page = response.getWriter();
        IntStream.range(0, Integer.parseInt(request.getParameter("n")))
            .mapToObj(i -> String.format("<li>Order %05d of %s</li>", i * 7919 % 1000, request.getPathInfo()))
            .sorted(Comparator.reverseOrder())
            .forEach(page::println);
    }

    public static void main(String[] args) throws Exception {
        Tomcat tomcat = new Tomcat();
        tomcat.setPort(Integer.parseInt(args[0]));
        tomcat.getConnector().setProperty("address", "127.0.0.1");
        Context context = tomcat.addContext("", args[1]);
        Tomcat.addServlet(context, "files", new DefaultServlet());
        context.addServletMappingDecoded("/", "files");
        Tomcat.addServlet(context, "orders", new Site());
        context.addServletMappingDecoded("/orders/*", "orders");
        tomcat.start();
        Thread.sleep(900_000);
        System.exit(0);
    }
}
