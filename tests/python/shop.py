"""A small Django site with the usual middleware, a query, a template and some JSON.

As a script it serves itself in a loop, and counts the requests in the first 8 bytes of a file.
"""

import io
import json
import mmap
import sys
import threading

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.db import connection
from django.http import HttpResponse
from django.template import engines
from django.urls import path

PAGE = """{% for item in items %}<li class="{% cycle 'odd' 'even' %}">
{{ item.name|title }}: {{ item.price|floatformat:2 }}{% if item.rank < 3 %} (top){% endif %}
{% endfor %}<script>{{ data }}</script>"""
ITEMS = """WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20)
SELECT 'item number ' || i, i * 1.25 FROM n"""

settings.configure(
    SECRET_KEY="not secret",
    ALLOWED_HOSTS=["127.0.0.1"],
    ROOT_URLCONF=__name__,
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}},
    TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates"}],
    MIDDLEWARE=[
        "django.middleware.security.SecurityMiddleware",
        "django.middleware.gzip.GZipMiddleware",
        "django.middleware.common.CommonMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.middleware.clickjacking.XFrameOptionsMiddleware",
    ],
)
application = get_wsgi_application()
template = engines["django"].from_string(PAGE)


def load_items():
    with connection.cursor() as cursor:
        cursor.execute(ITEMS)
        return [{"name": name, "price": price} for name, price in cursor.fetchall()]


def rank_items(items):
    for item in items:
        item["rank"] = 0
        for other in items * 10:
            item["rank"] += other["price"] > item["price"]


def render_page(items):
    return template.render({"items": items, "data": json.dumps(items)})


def front_page(request):
    items = load_items()
    rank_items(items)
    return HttpResponse(render_page(items))


urlpatterns = [path("", front_page)]


def serve_itself(counter):
    request = {"REQUEST_METHOD": "GET", "PATH_INFO": "/", "HTTP_HOST": "127.0.0.1"}
    while True:
        application({**request, "wsgi.input": io.BytesIO()}, check_status).close()
        counter[0] += 1


def check_status(status, headers):
    assert status == "200 OK", status


if __name__ == "__main__":
    with open(sys.argv[1], "r+b") as file:
        shared = memoryview(mmap.mmap(file.fileno(), 8)).cast("Q")
    threading.Thread(target=threading.Event().wait, daemon=True).start()
    serve_itself(shared)
