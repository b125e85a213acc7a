<?xml version='1.0' encoding='UTF-8'?>
<newsMessage xmlns="http://iptc.org/std/nar/2006-10-01/">
  <header>
    <sent>2026-03-12T12:10:00+01:00</sent>
  </header>
  <itemSet>
    <newsItem guid="urn:newsml:example.org:20260101:260312-930-100004" xml:lang="de" version="1" standard="NewsML-G2" standardversion="2.23" conformance="power">
      <catalogRef href="http://www.iptc.org/std/catalog/catalog.IPTC-G2-Standards_32.xml"/>
      <catalogRef href="http://g2.dpa.com/catalog/catalog001.xml"/>
      <itemMeta>
        <itemClass qcode="ninat:text"/>
        <provider literal="example.org">
          <name>bildtext-Beispieldienst</name>
        </provider>
        <versionCreated>2026-03-12T12:10:00+01:00</versionCreated>
        <pubStatus qcode="stat:usable"/>
        <edNote role="dpaednoterole:dpacontacts" pubconstraint="dpapconstraint:nonpublic">Redaktion: Jo Beispiel, redaktion@example.org</edNote>
      </itemMeta>
      <contentMeta>
        <keyword>Raumfahrt</keyword>
        <keyword>Satellit</keyword>
        <subject qcode="medtop:13000000"/>
        <subject type="dpatype:category" qcode="dpacat:ku"/>
        <headline>Sternwarte zeigt die Erde aus der Ferne</headline>
        <dateline>Falkenried (bsp) - </dateline>
        <creditline>Beispieldienst</creditline>
      </contentMeta>
      <contentSet>
        <inlineXML contenttype="application/xhtml+xml">
          <html xmlns="http://www.w3.org/1999/xhtml">
            <head>
              <title>Sternwarte zeigt die Erde aus der Ferne</title>
            </head>
            <body>
              <header>
                <h1>Sternwarte zeigt die Erde aus der Ferne</h1>
              </header>
              <section class="main">
                <p><span class="dateline">Falkenried (bsp) - </span>Die Sternwarte Falkenried zeigt in ihrer Kuppel Aufnahmen der Erde, die der Satellit DSCOVR gemacht hat. Der Satellit war im Februar 2015 mit einer Falcon-9-Rakete von Cape Canaveral aus gestartet.</p>
                <p>Die Bilder entstanden in rund 1,5 Millionen Kilometern Entfernung. «Man sieht die ganze Tagseite auf einmal», sagte der Leiter der Sternwarte, Jonas Brinkhoff.</p>
              </section>
            </body>
          </html>
        </inlineXML>
      </contentSet>
    </newsItem>
  </itemSet>
</newsMessage>
