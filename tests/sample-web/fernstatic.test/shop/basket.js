// The shop's own code on its private CDN: keeps the basket under an identifier in a cookie.
(async () => {
  const basket = document.cookie.match(/(?:^|; )basket=([^;]+)/)?.[1] ?? crypto.randomUUID();
  document.cookie = `basket=${basket}; max-age=604800; path=/`;
  const response = await fetch(`https://fernstatic.test/api/basket?id=${basket}&currency=EUR`);
  const { items } = await response.json();
  document.querySelector("#basket").textContent = `Basket (${items.length})`;
})();
